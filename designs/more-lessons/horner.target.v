module parabola (
    input [11:0] t, half_g, speed, start, output [11:0] height);
  assign height = start + t * speed + t * (t * half_g);
endmodule
