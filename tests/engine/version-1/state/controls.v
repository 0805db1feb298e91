module stage(input [1:0] d, input load, ck, output reg [1:0] q);
  always @(posedge ck) if (load) q <= d;
endmodule
module controls(input [1:0] d, input load, rst_n, ck, output [1:0] q, output reg r, output reg s);
  stage inner(d, load, ck, q);
  always @(posedge ck or negedge rst_n) if (!rst_n) r <= 1; else begin r <= ^q; s <= r & load; end
endmodule
