module align_twice (
    input [47:0] word, bias, input [5:0] coarse, fine, output [47:0] aligned);
  wire [47:0] rough = word >> coarse;
  assign aligned = bias ^ (rough >> fine);
endmodule
