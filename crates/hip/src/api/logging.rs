//! ROCm's log of HIP calls.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::cuda::{error_name, in_programs_words};
use crate::status::Result;
use crate::system::complain;

/// `LOG_INFO`, the level from which calls are logged.
const INFORMATION: u64 = 3;
/// `LOG_API`, their bit of the mask.
const CALLS: u64 = 1;

static IS_LOGGING: LazyLock<AtomicBool> = LazyLock::new(|| {
    let number = |name| {
        let text = std::env::var(name).ok()?;
        text.strip_prefix("0x").map_or(text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
    };
    logs_calls(number("AMD_LOG_LEVEL").unwrap_or(0), number("AMD_LOG_MASK").unwrap_or(CALLS)).into()
});

/// Whether the settings that `hipExtEnableLogging` puts in force log calls.
static WOULD_LOG: AtomicBool = AtomicBool::new(false);

fn logs_calls(level: u64, mask: u64) -> bool {
    level >= INFORMATION && mask & CALLS != 0
}

/// Logs how a call of `function` ends, if calls are being logged.
#[inline]
pub fn log(function: &str, result: Result) {
    if IS_LOGGING.load(Relaxed) {
        let status = result.map_or_else(error_name, |()| in_programs_words("hipSuccess"));
        complain(format_args!("{}: Returned {status}", in_programs_words(function)));
    }
}

exports! {
    /// The size is that of a file, and this log goes to standard error.
    fn hipExtSetLoggingParams(level: u64, _size: u64, mask: u64) {
        WOULD_LOG.store(logs_calls(level, mask), Relaxed);
        Ok(())
    }

    fn hipExtEnableLogging() {
        IS_LOGGING.store(WOULD_LOG.load(Relaxed), Relaxed);
        Ok(())
    }

    fn hipExtDisableLogging() {
        IS_LOGGING.store(false, Relaxed);
        Ok(())
    }
}
