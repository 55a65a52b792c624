//! The report in sentences.

pub(crate) mod choices;
pub(crate) mod findings;
pub(crate) mod method;
pub(crate) mod names;
pub(crate) mod numbers;
pub(crate) mod published;
pub(crate) mod settings;
pub(crate) mod verdict;
pub(crate) mod warnings;

use qsweep_analysis::Analysis;

/// All that a reader should know besides the verdict, the most pressing first.
pub(crate) fn remarks(analysis: &Analysis) -> Vec<String> {
    let paragraphs =
        [warnings::all(analysis), choices::all(analysis), published::all(analysis), findings::all(analysis)];
    paragraphs.into_iter().flatten().chain(method::in_short(analysis)).collect()
}
