from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.text import Text
from PIL import Image

from alsonet.captioning.figure_style import save_figure, use_style
from alsonet.pipeline.report.examples import Example, Trace
from alsonet.pipeline.report.figures import attention_figure, captions_figure, template_figure
from alsonet.pipeline.report.tables import captions_table, results_table
from alsonet.pipeline.report.writers import Page, to_latex, to_markdown, to_page

AWKWARD = r"<script>x</script> a|b *c* [d](e) $\frac{1$ 5% & #_~^ `f`"
TRACE = Trace(template=["<mask>"], words=[AWKWARD], probabilities=[1], attention={"motion": [1]})
EXAMPLE = Example(
    clip="<i>_clip_",
    references=[AWKWARD],
    frames=None,
    traces={"intra-inter": TRACE, "alsonet": TRACE},
)
EXAMPLES = [EXAMPLE]
RESULTS = {
    "none": {"cider": 80.04, "cider_low": 70, "cider_high": 90},
    "both": {"cider": 82, "cider_diff": 1.96, "cider_diff_low": -1, "cider_diff_high": 5},
    "motion": {"skipped": "no motion stream"},
}


def texts_and_tags(html):
    texts, tags, parser = [], set(), HTMLParser()
    parser.handle_data, parser.handle_starttag = texts.append, lambda tag, _: tags.add(tag)
    parser.feed(html)
    return texts, tags


def test_a_table_shows_intervals_gains_and_skipped_rows():
    table = results_table("mine", "mine", RESULTS, {"motion": "flow"}, "none")
    assert table.header == ["Row", "CIDEr", "CIDEr gain"]
    assert table.rows == [
        ["none", "80.0 [70.0, 90.0]", "-"],
        ["both", "82.0", "+2.0 [-1.0, +5.0]"],
        ["motion", "-", "-"],
    ]
    assert "motion is skipped: no motion stream" in table.note


@pytest.mark.parametrize(
    ("dataset", "source", "cider"), [("msvd-clips", "MSVD", "93.4"), ("mine", "MSR-VTT", "48.9")]
)
def test_the_papers_figures_stand_beside_ours_and_are_marked_as_quoted(dataset, source, cider):
    table = results_table(dataset, "action_predictor", RESULTS, {"motion": "flow"}, "none")
    assert table.groups == [("", 1), ("Ours", 2), (quoted := f"The paper on {source}, quoted", 1)]
    assert table.rows[1] == ["both streams", "82.0", "+2.0 [-1.0, +5.0]", cider]
    assert f"| CIDEr gain | CIDEr ({quoted}) |" in to_markdown(table)
    assert rf"\multicolumn{{1}}{{c}}{{{quoted}}} \\" in to_latex(table)
    assert f'class="quoted">{cider}<' in to_page(Page("mine", [], [table]))


def test_a_caption_stays_text_in_markdown_and_on_the_page():
    markdown = MarkdownIt().enable("table").render(to_markdown(captions_table(EXAMPLES)))
    for html in (markdown, to_page(Page("mine", [], [], examples=EXAMPLES))):
        texts, tags = texts_and_tags(html)
        assert texts.count(AWKWARD) == 3
        assert EXAMPLE.clip in texts
        assert not tags & {"script", "i"}


def test_a_caption_stays_text_in_latex():
    expected = (
        r"\textless{}script\textgreater{}x\textless{}/script\textgreater{} a\textbar{}b *c* [d](e)"
        r" \$\textbackslash{}frac\{1\$ 5\% \& \#\_\textasciitilde{}\textasciicircum{} `f` \\"
    )
    assert f"{expected}\n\\bottomrule" in to_latex(captions_table(EXAMPLES))


def test_figures_draw_any_caption_with_one_stream_and_no_video(tmp_path):
    use_style()
    shown = [EXAMPLE]
    for figure in (
        attention_figure(shown),
        captions_figure(shown, tmp_path),
        template_figure(shown),
    ):
        save_figure(figure, tmp_path / "figure.png")
        assert any("<script>x</script>" in text.get_text() for text in figure.findobj(Text))
        with Image.open(tmp_path / "figure.png") as picture:
            assert picture.size[0] == 7 * 220
            assert (np.asarray(picture.convert("L")) < 128).mean() > 0.002  # some ink


def test_the_figures_that_go_into_git_name_no_clip():
    shown = [EXAMPLE.model_copy(update={"clip": "our secret party"})]
    for figure in (attention_figure(shown), template_figure(shown)):
        assert not any("secret" in text.get_text() for text in figure.findobj(Text))
