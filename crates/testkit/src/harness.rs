//! A test binary whose tests can find out at run time that they must be skipped, which the standard one can't report.

use libtest2_mimic::{Harness, RunError, Trial};

use anyhow::Result;

/// The error that marks a test as skipped, with the reason.
#[derive(Debug)]
pub struct Skip(String);

impl std::fmt::Display for Skip {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Skip {}

/// Ends a test as skipped, because the machine lacks something: `return skip("no NVIDIA GPU");`.
pub fn skip<T>(reason: impl Into<String>) -> Result<T> {
    Err(Skip(reason.into()).into())
}

/// A named test. It fails by panicking or with any error but [`Skip`].
pub struct Test(Trial);

impl Test {
    /// A test that calls `body`.
    pub fn new(name: impl Into<String>, body: impl Fn() -> Result<()> + Send + Sync + 'static) -> Test {
        Test(Trial::test(name, move |context| match body() {
            Ok(()) => Ok(()),
            Err(error) => {
                if let Some(reason) = error.downcast_ref::<Skip>() {
                    context.ignore_for(reason)?;
                }
                Err(RunError::fail(format!("{error:#}")))
            }
        }))
    }
}

/// The `main` of a test target with `harness = false`. It takes the usual arguments of `cargo test`.
pub fn run_tests(tests: impl IntoIterator<Item = Test>) -> ! {
    Harness::with_env().discover(tests.into_iter().map(|test| test.0)).main()
}

/// A `Vec<Test>` of functions that return `Result<()>`, each named after its module and itself.
#[macro_export]
macro_rules! tests {
    ($($function:ident),* $(,)?) => {{
        let module = module_path!().split_once("::").map_or(module_path!(), |(_binary, module)| module);
        vec![$($crate::Test::new(format!("{module}::{}", stringify!($function)), $function)),*]
    }};
}
