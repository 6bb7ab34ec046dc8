//! Breaks lines where google-java-format does, so that generating needs no JVM.

const WIDTH: usize = 100;

/// How much deeper a continued line is indented.
const CONTINUATION: usize = 4;

/// One line, if it fits.
pub(super) fn fitting(indent: usize, text: &str) -> Option<String> {
    (indent + text.chars().count() <= WIDTH).then(|| line(indent, text))
}

pub(super) fn line(indent: usize, text: &str) -> String {
    format!("{:indent$}{text}\n", "")
}

/// `head(items)tail`: on one line, or else with the items on the next, or else on a line each.
pub(super) fn list(indent: usize, head: &str, items: &[String], tail: &str) -> String {
    let (joined, deeper) = (items.join(", "), indent + CONTINUATION);
    fitting(indent, &format!("{head}({joined}){tail}")).unwrap_or_else(|| {
        let rest = fitting(deeper, &format!("{joined}){tail}")).unwrap_or_else(|| {
            line(deeper, &format!("{}){tail}", items.join(&format!(",\n{:deeper$}", ""))))
        });
        line(indent, &format!("{head}(")) + &rest
    })
}

/// The statement `head(parameters -> callee(arguments));`.
pub(super) fn lambda_call(
    indent: usize,
    head: &str,
    parameters: &str,
    callee: &str,
    arguments: &[String],
) -> String {
    let lambda = format!("{parameters} -> {callee}({}));", arguments.join(", "));
    let deeper = indent + CONTINUATION;
    fitting(indent, &format!("{head}({lambda}")).unwrap_or_else(|| {
        let rest = fitting(deeper, &lambda).unwrap_or_else(|| {
            let body = list(deeper + CONTINUATION, callee, arguments, ");");
            line(deeper, &format!("{parameters} ->")) + &body
        });
        line(indent, &format!("{head}(")) + &rest
    })
}

/// A Javadoc comment of one paragraph.
pub(super) fn javadoc(indent: usize, text: &str) -> String {
    fitting(indent, &format!("/** {text} */")).unwrap_or_else(|| {
        let (mut lines, mut last) = (line(indent, "/**"), String::from(" *"));
        for word in text.split_whitespace() {
            if fitting(indent, &format!("{last} {word}")).is_none() {
                lines += &line(indent, &last);
                last = " *".into();
            }
            last = format!("{last} {word}");
        }
        lines + &line(indent, &last) + &line(indent, " */")
    })
}
