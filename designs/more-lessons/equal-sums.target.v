module same_address (
    input [27:0] base, first, second, input valid, output clash);
  wire [27:0] p = base + first, q = second + base;
  assign clash = valid && !(q != p);
endmodule
