//! Any bytes give a packet or an error, and the same one each time.
#![no_main]

libfuzzer_sys::fuzz_target!(|transcript: &[u8]| {
    let packet = || pi_refactor_daemon::packet_of(transcript).ok();
    if let Some(first) = packet() {
        assert_eq!(Some(first), packet());
    }
});
