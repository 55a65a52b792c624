//! The `qsweep` command.

fn main() -> std::process::ExitCode {
    // Without this, candle reads /proc/cpuinfo and nests threads in every product, at seven times the cost.
    #[expect(unsafe_code, reason = "candle takes its thread count only from the environment")]
    // SAFETY: no other thread exists yet.
    unsafe {
        std::env::set_var("RAYON_NUM_THREADS", "1");
    }
    qsweep::main(qsweep::Registry::default())
}
