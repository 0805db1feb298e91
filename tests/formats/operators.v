// Every operator, at mixed widths and signs, for other tools to read too.
module part #(parameter width = 2) (input signed [width-1:0] x, output signed [width-1:0] negated);
  assign negated = -x;
endmodule

module operators (
    input [3:0] a, b, input signed [2:0] s, t, input c,
    output [7:0] sum, product, mixed, shifted, quotient, extended, output [9:0] tests, output [2:0] picked);
  wire [0:3] up = a ^ b;
  localparam [5:0] k = 3 * 7 - 2 ** 3;
  assign sum = a + b + c - k;
  assign product = s * t + 1;
  assign mixed = (s * a) ^ ~b ~^ {2{t}};
  assign shifted = c ? (s >>> a[1:0]) + (t <<< 1) : $signed((a << b) | (b >> t));
  assign quotient = t != 0 && b != 0 ? {{s / t}, {a % b}} : 0;
  assign tests = {s < t, s >= a, a <= b, s > -2, a == 5, s != t, &a, ~|b, ^up, !a || c};
  assign picked = {up[a[1:0]], a[b[0] +: 2]};
  part #(3) negate (t, extended);
endmodule
