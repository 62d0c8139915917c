//! The macro that most scalar functions are written with.

/// Defines a function by a formula for one row, which gives an `Option` or a `Result` of one.
///
/// ```text
/// rowwise!(args, [zone] fn(text: Text, pattern: Text) -> Result<Timestamp> {
///     Ok(Pattern::get(pattern)?.parse(text, zone))
/// })
/// ```
///
/// The types are those of [`crate::kernels::rowwise`]. The arguments are converted to the types of
/// the parameters, and a NULL among them gives NULL. So does `None` from the formula.
///
/// The formula can use no variable from around it but those that stand in brackets before it,
/// which take part when two calls are compared. See [`crate::formula`].
macro_rules! rowwise {
    (
        $args:expr,
        $([$($held:ident),+])?
        fn($($name:ident: $kind:ident),+ $(,)?) -> Result<$result:ident> $body:block
    ) => {{
        use $crate::kernels::rowwise::*;
        let held = ($($($held,)+)?);
        let takes = [$($kind::data_type()),+];
        $args.kernel_with(held, &takes, $result::data_type(), |&($($($held,)+)?), columns| {
            // Each parameter names first the reader of its column, and then its value in a row.
            let mut taken = 0;
            $(
                taken += 1;
                let $name = $kind::reader(&columns[taken - 1]);
            )+
            let rows = 0..columns[0].len();
            $result::collect(rows.map(|row| -> $crate::diagnostic::Result<Option<_>> {
                $(let Some($name) = $name(row) else { return Ok(None) };)+
                $body
            }))
        })
    }};
    (
        $args:expr,
        $([$($held:ident),+])?
        fn($($name:ident: $kind:ident),+ $(,)?) -> $result:ident $body:block
    ) => {
        rowwise!($args, $([$($held),+])? fn($($name: $kind),+) -> Result<$result> {
            let formula = || -> Option<_> { $body };
            Ok(formula())
        })
    };
}

pub(super) use rowwise;
