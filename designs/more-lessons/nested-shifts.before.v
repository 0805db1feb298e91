module nested_shifts (
    input [7:0] a, input [2:0] m, n, output [7:0] y);
  assign y = (a << m) << n;
endmodule
