//! One line that a board has printed.

/// The most rows that one `# dropped` line is believed for. A larger number is a damaged line.
const MAX_DROPPED_ROWS: u64 = 1 << 24;

#[derive(Debug, PartialEq)]
pub(super) enum Line {
    /// Numbers, each with its label or an empty one.
    Row {
        labels: Vec<String>,
        values: Vec<f64>,
    },
    /// `# lenc raw rate=360 channels=2`
    Announcement { rate: f64, channels: usize },
    /// `# dropped 12`
    Dropped(u64),
    /// Most likely a row that was damaged on its way.
    Damaged,
    /// Anything else, split as a header would be.
    Text(Vec<String>),
}

impl Line {
    pub fn parse(line: &str) -> Self {
        if line.starts_with("# dropped") {
            let rows = line
                .strip_prefix("# dropped ")
                .and_then(|rows| rows.parse().ok());
            return rows
                .filter(|&rows| rows <= MAX_DROPPED_ROWS)
                .map_or(Self::Damaged, Self::Dropped);
        }
        if let Some(comment) = line.strip_prefix('#') {
            return announcement(comment).unwrap_or_else(|| text(comment));
        }
        let numeric = line
            .chars()
            .filter(|c| c.is_ascii_digit() || ",;.-".contains(*c))
            .count();
        let is_mostly_numeric =
            2 * numeric > line.chars().count() && line.contains(|c: char| c.is_ascii_digit());
        row(line).unwrap_or_else(|| {
            if is_mostly_numeric {
                Self::Damaged
            } else {
                text(line)
            }
        })
    }
}

fn announcement(comment: &str) -> Option<Line> {
    let (rate, channels) = comment
        .strip_prefix(" lenc raw rate=")?
        .split_once(" channels=")?;
    Some(Line::Announcement {
        rate: rate.parse().ok()?,
        channels: channels.parse().ok()?,
    })
}

fn text(line: &str) -> Line {
    let separators: &[char] = if line.contains([',', ';', '\t']) {
        &[',', ';', '\t']
    } else {
        &[' ']
    };
    let cells = line
        .split(separators)
        .map(|cell| cell.trim().trim_matches('"'))
        .filter(|cell| !cell.is_empty());
    Line::Text(cells.map(String::from).collect())
}

/// Arduino prints `ovf` for a float that is too large.
fn number(word: &str) -> Option<f64> {
    let value = if word == "ovf" {
        f64::NAN
    } else {
        word.parse().ok()?
    };
    Some(if value.is_finite() { value } else { f64::NAN })
}

/// Bare numbers, or labelled ones as in `a:1 b:2` and `Temp = 21.5 C, Light level = 80`.
fn row(line: &str) -> Option<Line> {
    let (mut labels, mut values, mut has_stray_words) = (Vec::new(), Vec::new(), false);
    let mut label: Option<String> = None;
    for cell in line.trim_end_matches([',', ';']).split([',', ';', '|']) {
        if cell.trim().is_empty() {
            labels.push(label.take().unwrap_or_default());
            values.push(f64::NAN);
        }
        let mut words = Vec::new();
        for word in cell
            .split_whitespace()
            .flat_map(|word| word.split_inclusive([':', '=']))
        {
            if let Some(value) = number(word) {
                labels.push(label.take().unwrap_or_default());
                values.push(value);
            } else if label.is_some() {
                return None;
            } else if let Some(last) = word.strip_suffix([':', '=']) {
                words.push(last);
                label = Some(words.join(" ").trim().to_owned())
                    .filter(|name| name.contains(char::is_alphabetic));
                label.as_ref()?;
                words.clear();
            } else {
                has_stray_words = true;
                words.push(word);
            }
        }
    }
    let is_row = label.is_none()
        && !values.is_empty()
        && !(has_stray_words && labels.contains(&String::new()));
    is_row.then_some(Line::Row { labels, values })
}
