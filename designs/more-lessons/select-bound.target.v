module thermostat (
    input [19:0] reading, low, high, input heating, output heat);
  assign heat = ~heating ? low > reading : !(reading >= high);
endmodule
