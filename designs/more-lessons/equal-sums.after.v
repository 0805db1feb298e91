module equal_sums (
    input [3:0] a, b, c, output y);
  assign y = a == b;
endmodule
