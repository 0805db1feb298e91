// Enables and both polarities of asynchronous reset, for other tools to read too.
module registers (input clk, rst, rst_n, en, input [3:0] d, output reg [3:0] total = 0, output [1:0] seen);
  reg [1:0] last = 1;
  always @(posedge clk or posedge rst)
    if (rst) total <= 4'b0110;
    else if (en) total <= total + d;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) last <= 0;
    else last <= d[1:0] ^ total[3:2];
  assign seen = ~last;
endmodule
