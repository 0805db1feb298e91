module gain_stage (
    input [15:0] sample, loud, soft, input mute_n, output [15:0] level);
  assign level = !mute_n ? soft * sample : sample * loud;
endmodule
