//! Text pasted from a web page: errors name the character that can't be seen.

use crate::support::Single;

#[test]
fn an_error_in_pins_toml_names_the_character_and_its_line() {
    let Single { app, .. } = Single::new();
    for (line, name) in [
        ("path =\u{a0}'lib'", "U+00A0 NO-BREAK SPACE"),
        ("\u{a0}\u{a0}path = 'lib'", "U+00A0 NO-BREAK SPACE"),
        ("pa\u{200b}th = 'lib'", "U+200B ZERO WIDTH SPACE"),
        ("'path\u{ad}' = 'lib'", "U+00AD SOFT HYPHEN"),
        ("\u{feff}path = 'lib'", "U+FEFF ZERO WIDTH NO-BREAK SPACE"),
        ("path = “lib”", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ("path = 'lib’", "U+2019 RIGHT SINGLE QUOTATION MARK"),
        ("path ＝ 'lib'", "U+FF1D FULLWIDTH EQUALS SIGN"),
        ("path = 'lib'\u{3000}", "U+3000 IDEOGRAPHIC SPACE"),
    ] {
        app.write("pins.toml", format!("[pins.lib]\n{line}\n"));
        app.run("status").exits(2).says("pins.toml:2:").says(name);
    }
}

#[test]
fn a_curly_quote_in_a_comment_is_not_blamed() {
    let Single { app, .. } = Single::new();
    app.write("pins.toml", "[pins.lib]\npth = 'lib' # Ann’s\n");
    app.run("status").exits(2).says("pth").never_says("U+");
}

#[test]
fn an_invisible_character_inside_a_value_is_named() {
    let Single { app, lib, .. } = Single::new();
    app.write("pins.toml", "[pins.lib]\npath = 'lib\u{200b}'\n");
    app.run("status").exits(2).says("U+200B ZERO WIDTH SPACE");
    app.write("pins.toml", "[pins.lib]\npath = 'ｌib'\n");
    app.run("status").exits(2).says("U+FF4C FULLWIDTH LATIN SMALL LETTER L");
    app.write("pins.toml", "[pins.lib]\npath = 'lib'\nhold_file = 'HOLD'\n");
    app.write("HOLD", format!("# Why\n{}\u{2060}\n", lib.head()));
    app.run("status").says("HOLD:2:").says("U+2060 WORD JOINER");
}
