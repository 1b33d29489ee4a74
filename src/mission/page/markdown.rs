//! Shows an agent's document as HTML that can do nothing: no markup of its own, no link, no image.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

use crate::templates::escape_html;
use crate::text;

pub fn to_html(document: &str) -> String {
    if let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_str(document) {
        return format!("<pre><code>{}</code></pre>", escape_html(&format!("{json:#}")));
    }
    // The page has its own outline, down to each step.
    let lower = |level| if level <= HeadingLevel::H2 { HeadingLevel::H4 } else { HeadingLevel::H5 };
    let (document, mut targets) = (text::plain(document), Vec::new());
    let events = Parser::new_ext(&document, Options::ENABLE_TABLES).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) | Event::Text(text) => {
                // An entity can spell a control character.
                Event::Text(text::plain(&text).into())
            }
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                targets.push(dest_url);
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::Text(format!(" ({})", text::one_line(&targets.pop()?)).into())
            }
            Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
                level: lower(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
            other => other,
        })
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_links_and_images_become_text() {
        let said =
            "# Plan\n\n<script>x()</script>\n\n[a](javascript:x) ![b](//c/d.png) <i>&#x202E;e";
        assert_eq!(
            to_html(said),
            "<h4>Plan</h4>\n<p>&lt;script&gt;x()&lt;/script&gt;\n</p>\n\
             <p>a (javascript:x) b (//c/d.png) &lt;i&gt;e</p>\n"
        );
    }
}
