//! Generates behavioral Verilog for associative memories, without instantiating any library block.

use itertools::Itertools;

/// Generates a CAM. If `is_masked`, each row compares only the bits where its stored mask is 1. `depth` must be a power
/// of two.
pub fn generate_cam(width: usize, depth: usize, is_masked: bool) -> String {
    let msb = width - 1;
    let last_row = depth - 1;
    let address_width = depth.ilog2();
    let priority_chain = (0..depth)
        .map(|row| format!("seen[{row}] ? {address_width}'d{row} : "))
        .join("");
    let format_row = |row: usize| {
        let comparison = if is_masked {
            format!("~|((w{row} ^ key) & m{row})")
        } else {
            format!("w{row} == key")
        };
        format!(
            "reg [{msb}:0] w{row} = 0, m{row} = 0;
             always @(posedge clk) if (store && slot == {row}) begin w{row} <= data; m{row} <= care; end
             assign seen[{row}] = {comparison};\n"
        )
    };
    format!(
        "module first_set(output any, output [{0}:0] at, input [{last_row}:0] seen);
           assign at = {priority_chain}{address_width}'d0;
           assign any = |seen;
         endmodule
         module lookup(input clk, store, input [{0}:0] slot, input [{msb}:0] data, care, key, output [{0}:0] at, output any);
           wire [{last_row}:0] seen;
           {1}
           first_set pick(any, at, seen);
         endmodule",
        address_width - 1,
        (0..depth).map(format_row).join("")
    )
}

/// Generates a TLB, which outputs the frame of the valid row whose page equals the key. `depth` must be a power of two.
pub fn generate_tlb(width: usize, depth: usize) -> String {
    let msb = width - 1;
    let last_row = depth - 1;
    let format_row = |row: usize| {
        format!(
            "reg [{msb}:0] p{row} = 0, f{row} = 0;
             reg v{row} = 0;
             wire c{row} = store && slot == {row};
             always @(posedge clk) begin
               if (c{row}) begin p{row} <= page; f{row} <= frame; end
               v{row} <= !flush && (v{row} || c{row});
             end
             assign seen[{row}] = v{row} && p{row} == key;\n"
        )
    };
    format!(
        "module translate(input clk, store, flush, input [{}:0] slot, input [{msb}:0] page, frame, key,
                          output [{msb}:0] found, output any);
           wire [{last_row}:0] seen;
           {}
           assign found = {};
           assign any = |seen;
         endmodule",
        depth.ilog2() - 1,
        (0..depth).map(format_row).join(""),
        (0..depth).map(|row| format!("f{row} & {{{width}{{seen[{row}]}}}}")).join(" | ")
    )
}
