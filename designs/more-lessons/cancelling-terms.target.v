module rebase (
    input [23:0] base, offset, index, output [23:0] address);
  assign address = base + offset + index - base;
endmodule
