/// A large backlog is many small strings, on which the system's allocator spends a third of `status`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    roll::run()
}
