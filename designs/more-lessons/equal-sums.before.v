module equal_sums (
    input [3:0] a, b, c, output y);
  wire [3:0] p = a + c, q = b + c;
  assign y = p == q;
endmodule
