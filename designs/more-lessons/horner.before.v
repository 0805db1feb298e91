module horner (
    input [3:0] a, b, x, output [3:0] y);
  assign y = a * x * x + b * x;
endmodule
