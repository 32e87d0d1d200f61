//! `--html`.

use serde_json::json;

use super::{holding, line, made_of, retaining, sample};
use crate::sandbox::Sandbox;

const SHOW: &str = "memprof show p.json --html";

/// What stands between each `start` and the next `end`.
fn between<'a>(page: &'a str, start: &str, end: char) -> Vec<&'a str> {
    page.split(start).skip(1).map(|rest| rest.split_once(end).unwrap().0).collect()
}

#[test]
fn markup_in_a_profile_is_text_and_adds_no_tag() {
    let plain = holding(made_of("plain")).stdout(SHOW);
    let page = holding(made_of(r#""></pre><script>alert(1)&lt;<img src=x>"#)).stdout(SHOW);
    assert_eq!(between(&page, "<", '>'), between(&plain, "<", '>'));
    assert!(page.contains("&lt;/pre&gt;&lt;script&gt;alert(1)&amp;lt;"));
}

#[test]
fn marks_that_reorder_text_are_spelled_out() {
    let page = holding(made_of("a\u{202e}b\u{200f}c")).stdout(SHOW);
    assert!(page.contains(r"a<mark>\u{202e}</mark>b<mark>\u{200f}</mark>c"));
}

#[test]
fn the_page_fetches_nothing_and_allows_no_script() {
    let page = Sandbox::new().with("p.json", sample()).stdout(SHOW);
    assert!(page.contains(r#""Content-Security-Policy" content="default-src 'none';"#));
    for word in ["script", "src=", "url(", "@import", "<link", "://"] {
        assert!(!page.contains(word), "{word}");
    }
}

#[test]
fn the_summary_links_to_the_ten_highest_peaks() {
    let lines: Vec<_> = (1..=12).map(|at| line(at, 99, 0, at.into())).collect();
    let page =
        holding(json!({"name": "f", "file": "", "first_line": 1, "lines": lines})).stdout(SHOW);
    let links = between(&page, "href=\"#", '"');
    assert_eq!(links, (3..=12).rev().map(|at| format!("f0-{at}")).collect::<Vec<_>>());
    let ids = between(&page, " id=\"", '"');
    assert!(links.iter().all(|link| ids.contains(link)), "{ids:?}");
}

#[test]
fn bars_are_in_proportion_and_a_negative_net_has_its_own() {
    let page = Sandbox::new().with("p.json", sample()).stdout(&format!("{SHOW} --precision 3"));
    let listing = page.split_once(r#"class="listing""#).unwrap().1;
    let bars = between(listing, "<i class=", '>').join(" ").replace('"', "");
    assert_eq!(bars, "rise style=width:50.0% peak style=width:100.0% fall style=width:25.0%");
    assert!(listing.contains("-1.953 KiB"));
}

#[test]
fn a_profile_with_owners_opens_with_their_top_lines_and_a_timeline() {
    let profile = retaining("app.py", &[("small()", 1), ("large()", 3)]);
    let page = Sandbox::new().with("p.json", profile).stdout(SHOW);
    let headings = ["Alive at the peak ", "Retained at the end ", "Timeline ", "Highest peaks", ""];
    assert_eq!(between(&page, "<h2>", '<'), headings);
    assert_eq!(between(&page, "href=\"#", '"')[..2], ["f0-2", "f0-1"]);
    assert_eq!(between(&page, "<path d=\"", '"'), ["M80.0 195.0V195.0H505.0V10.0H930.0V195.0"]);
    assert!(!Sandbox::new().with("p.json", sample()).stdout(SHOW).contains("retained"));
}
