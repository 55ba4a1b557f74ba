//! The first two bytes choose the size of a read and the limit. The rest is what a client sends.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [chunk, limit, stream @ ..] = input {
        pi_refactor_daemon::fuzzing::check_frames(
            stream,
            usize::from(*chunk) + 1,
            usize::from(*limit),
        );
    }
});
