module nested_shifts (
    input [7:0] a, input [2:0] m, n, output [7:0] y);
  wire [3:0] total = m + n;
  assign y = a << total;
endmodule
