// The tag lookup of a four-way cache set, written without any of the library's blocks.
module cache_tags #(parameter width = 20) (
    input clk, fill, input [1:0] victim, input [width-1:0] tag, output [1:0] way, output hit);
  reg [width-1:0] tag0 = 0, tag1 = 0, tag2 = 0, tag3 = 0;
  reg [3:0] valid = 0;
  wire [3:0] filled = {3'b0, fill} << victim;
  wire [3:0] found = valid & {tag3 == tag, tag2 == tag, tag1 == tag, tag0 == tag};
  always @(posedge clk) begin
    if (filled[0]) tag0 <= tag;
    if (filled[1]) tag1 <= tag;
    if (filled[2]) tag2 <= tag;
    if (filled[3]) tag3 <= tag;
    valid <= valid | filled;
  end
  assign way = {found[3] | found[2], found[3] | found[1]};
  assign hit = |found;
endmodule
