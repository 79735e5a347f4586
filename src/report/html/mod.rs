//! One self-contained page. The data is the JSON output, and the script puts it on the page as text only.

use std::io;

use super::Out;
use super::json::Answer;

/// Writes the page.
pub fn write(answer: &Answer<'_, '_>, out: Out<'_>) -> io::Result<()> {
    write!(out, "{}<style>\n{}</style>\n", include_str!("page.html"), include_str!("page.css"))?;
    out.write_all(b"<script type=\"application/json\" id=\"data\">")?;
    answer.write(true, out)?;
    write!(out, "</script>\n<script type=\"module\">\n{}</script>\n", include_str!("page.js"))
}
