module correction (
    input [12:0] gain, error, bias, output [12:0] drive);
  wire [12:0] pull = 13'd0 - error;
  assign drive = bias + pull * (0 - gain);
endmodule
