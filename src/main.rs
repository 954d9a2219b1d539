/// A build makes millions of small values, and this takes far fewer page faults for them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tierup::cli::main()
}
