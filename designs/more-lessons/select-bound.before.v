module select_bound (
    input [3:0] a, b, c, input s, output y);
  assign y = s ? a < b : a < c;
endmodule
