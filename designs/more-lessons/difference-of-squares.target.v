module energy_change (
    input [13:0] now, then, drift, output [13:0] change);
  assign change = drift - then * then + now * now;
endmodule
