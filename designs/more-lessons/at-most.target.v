module in_range (
    input [25:0] low, value, high, output fits);
  assign fits = (value == low || value > low) && (high > value || high == value);
endmodule
