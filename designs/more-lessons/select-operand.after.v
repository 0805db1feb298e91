module select_operand (
    input [3:0] a, b, c, input s, output [3:0] y);
  assign y = a * (s ? b : c);
endmodule
