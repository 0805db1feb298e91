module at_most (
    input [3:0] a, b, output y);
  assign y = !(b < a);
endmodule
