use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: akin::cli::Allocator = akin::cli::Allocator;

fn main() -> ExitCode {
    akin::cli::main()
}
