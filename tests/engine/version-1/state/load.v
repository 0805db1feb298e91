module load(input [2:0] d, input load, ck, output reg [2:0] q = 0);
  always @(posedge ck) if (load) q <= d;
endmodule
