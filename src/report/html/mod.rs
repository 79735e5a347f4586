//! One self-contained HTML page, which works from a CI artifact without a server.
//!
//! The page embeds the JSON output, and `page.js` draws it in the browser. Names come from a binary
//! and may hold markup, so no HTML is built from them here, and the script inserts them only as
//! text.

use std::io;

use super::Out;
use super::json::Answer;

/// Writes the page.
pub(crate) fn write(answer: &Answer<'_, '_>, out: Out<'_>) -> io::Result<()> {
    write!(out, "{}<style>\n{}</style>\n", include_str!("page.html"), include_str!("page.css"))?;
    out.write_all(b"<script type=\"application/json\" id=\"data\">")?;
    answer.write(true, out)?;
    write!(out, "</script>\n<script type=\"module\">\n{}</script>\n", include_str!("page.js"))
}
