module next_pointer (
    input [31:0] pointer, stride, skip, input [1:0] kind, output [31:0] next);
  assign next = kind != 2 ? pointer - stride : pointer - skip;
endmodule
