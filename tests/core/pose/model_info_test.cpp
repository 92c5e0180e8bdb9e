#include <glib.h>

#include "tests/core/pose/models.h"
#include "tests/support/comma_locale.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;

const std::string kInfo =
    "[modelinfo]\nversion=1.0\ngroup-id=demo\nfamily=heatmaps\njoints=head,hand,foot\nbones=head-hand-2\n"
    "min-score=0.4\n[image]\nid=picture\ntype=float32\ndims=1,192,192,3\ndir=input\nranges=-1,1;0,1;0,255\n"
    "channel-order=bgr\nfit=crop\n[maps]\nid=heatmaps\ndir=output\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string as_utf16(const std::string& ascii, bool big_endian = false) {
  std::string text = big_endian ? "\xfe\xff" : "\xff\xfe";
  for (const char letter : ascii) text += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return text;
}

void expect_as_written(const std::string& text) {
  SCOPED_TRACE(text);
  const auto model = describe_with(plain_heatmaps(), text);
  ASSERT_EQ(model->role, Role::WholePicture);
  EXPECT_THAT(model->skeleton->joints, ElementsAre("head", "hand", "foot"));
  ASSERT_EQ(model->skeleton->bones.size(), 2u);
  EXPECT_EQ(model->skeleton->bones[1].to, 2);
  EXPECT_FLOAT_EQ(model->settings.min_score, 0.4f);
  const ImageInput& input = model->image_inputs[0];
  EXPECT_THAT(input.sampling.mean, ElementsAre(127.5f, 0, 0));
  EXPECT_THAT(input.sampling.std, ElementsAre(127.5f, 255, 1));
  EXPECT_EQ(input.sampling.order, ChannelOrder::Bgr);
  EXPECT_EQ(input.fit, Fit::Crop);
}

TEST(ModelInfo, ReadsTheSameHoweverItWasSaved) {
  const std::string windows = replaced(kInfo, "\n", "\r\n");
  for (const std::string& text :
       {kInfo, windows, "\ufeff" + windows, "\ufeff\ufeff" + kInfo, as_utf16(windows), as_utf16(kInfo, true),
        kInfo.substr(0, kInfo.size() - 1)}) {
    expect_as_written(text);
  }
  const std::pair<const char*, const char*> changes[] = {
      {"\n", "\r"},
      {"\n", "\r\r\n"},
      {"\n", " \n\n  "},
      {"\n", "\u00a0\u200b\n\t"},
      {"=", " =\t"},
      {"=", "\u202f=\u00a0"},
      {",", " , "},
      {";", " ; "},
      {"\n", " # why\n; note\n"},
      {"\n", " ; why\n"},
      {"\n", "\u00a0# it's \"why\"\n"},
      {"\n", " # caf\xe9 in Latin-1\n#\xfc\n"},
      {"foot\n", "foot ; 3 joints\n"},
      {"foot\n", "foot,\n"},
      {"fit=crop", "Fit=\"Crop\""},
      {"fit=crop", "FIT='crop' # quoted"},
      {"fit=crop", "fit=\u201ccrop\u201d"},
      {"channel-order", "channel_order"},
      {"[modelinfo]", "[ ModelInfo ]"},
      {"0.4", "4e-1"},
      {"head,hand,foot", "\"head, hand, foot\""},
      {"head,hand,foot", "\"head\", \"hand\", \"foot\""},
      {"head,hand,foot", "['head', 'hand', 'foot']"},
      {"head,hand,foot", "head;hand;foot;"},
      {"1,192,192,3", "[1, 192, 192, 3]"},
  };
  for (const auto& [from, to] : changes) expect_as_written(replaced(kInfo, from, to));
}

TEST(ModelInfo, AcceptsGStreamersNewerKeys) {
  expect_as_written(
      replaced(replaced(kInfo, "version=1.0", "version=1.7\nauthor=someone"), "dir=", "unit=m\ndir="));
  expect_as_written(replaced(kInfo, "channel-order=bgr", "caps=video/x-raw, format=(string)BGRP, width=192"));
  expect_as_written(replaced(kInfo, "fit=", "caps=video/x-raw,format=RGB\nfit="));
}

TEST(ModelInfo, ReadsTheSameUnderADecimalComma) {
  const CommaLocale locale;
  expect_as_written(kInfo);
  EXPECT_ERROR(describe_with(plain_heatmaps(), std::string(1233, '\n') + "what"), "modelinfo:1234: ");
}

TEST(ModelInfo, KeepsEachLabelInItsPlace) {
  const auto labels = [](const std::string& list) {
    return describe_with(plain_heatmaps(), "[modelinfo]\nlabels=" + list)->labels;
  };
  EXPECT_THAT(labels("a,,c,"), ElementsAre("a", "", "c"));
  EXPECT_THAT(labels("\"tench, Tinca tinca\", \"no #1\" # two"), ElementsAre("tench, Tinca tinca", "no #1"));
  EXPECT_THAT(labels("'til dawn, rock 'n' roll, C#, 12\" disc, a;b"),
              ElementsAre("'til dawn", "rock 'n' roll", "C#", "12\" disc", "a;b"));
  EXPECT_THAT(labels("[UNK], [PAD]"), ElementsAre("[UNK]", "[PAD]"));
}

TEST(ModelInfo, NamesTheLineAtFault) {
  const std::array<std::string, 3> cases[] = {
      {"version=1.0", "version=2.0", ":2: version"},
      {"family=heatmaps", "family=heatmap", ":4: family=heatmap: expected one of"},
      {"family=heatmaps", "family=simcc", ":4: family=simcc: this family needs the tensors x, y"},
      {"head-hand-2", "head-tail", ":6: bones=head-tail: there is no joint 'tail'"},
      {"head-hand-2", "0-3", ":6: bones=0-3"},
      {"min-score=0.4", "min-score=0,4", ":7: min-score"},
      {"min-score=0.4", "min-score=,1", ":7: min-score=,1: write numbers with a decimal point"},
      {"min-score=0.4", "min-score: 0.4", ":7: expected [section] or key=value"},
      {"hand,foot", "hand,\nfoot", ":6: expected [section] or key=value"},
      {"hand,foot", "hand,f\xfc\xdf", ":5: this is not UTF-8"},
      {kInfo, as_utf16(kInfo).substr(2), ":1: this is not UTF-8"},
      {kInfo, as_utf16(kInfo) + "x", ": the text is damaged"},
      {"[maps]", "[image]", ":16: [image] is there twice"},
      {"-1,1;0,1;0,255", "-1,0;1,0", ":13: ranges"},
      {"-1,1;0,1;0,255", "-1;1,0,1;0,255", ":13: ranges"},
      {"-1,1;0,1;0,255", "\u22121,1", ":13: ranges"},
      {"ranges=-1,1;0,1;0,255", "mean=127,5", ":13: mean=127,5: expected one number or three, with decimal"},
      {"ranges=-1,1;0,1;0,255", "mean=123,7; 116,3; 103,5", ":13: mean"},
      {"ranges=-1,1;0,1;0,255", "mean=1 ; 2 ; 3", ":13: mean"},
      {"[image]", "[input]", ":8: the model has no tensor 'input'; its inputs and outputs are image, maps"},
      {"[image]", "[image", ":8: expected [section]"},
      {"type=float32", "type=uint8", ":10: type=uint8: the model has float32"},
      {"1,192,192,3", "1,3,192,192", ":11: dims"},
      {"-1,1;0,1;0,255", "0,0", ":13: ranges"},
      {"-1,1;0,1;0,255", "0,0,1,0,2,0", ":13: ranges"},
      {"ranges=-1,1;0,1;0,255", "std=0", ":13: std"},
      {"ranges=-1,1;0,1;0,255", "mean=nan", ":13: mean"},
      {"fit=crop", "fits=crop", ":15: fits=crop: unknown key"},
      {"fit=crop", "fit=\x1b[2J", R"(:15: fit=\x1b[2J: expected)"},
      {"family=", "famliy=", ":4: famliy=heatmaps: unknown key"},
      {"min-score", "minscores", ":7: minscores=0.4: unknown key"},
      {"fit=", "the fit=", ":15: the fit=crop: unknown key"},
      {"ranges=", "range=", ":13: range="},
      {"fit=crop", "family=simcc", ":15: family=simcc: unknown key"},
      {"dir=output", "mean=1", ":18: mean=1: unknown key"},
      {"fit=crop", "size=64x64", ":15: size"},
      {"fit=crop", "dir=input", ":15: dir=input: already set"},
      {"[modelinfo]\n", "", ":1: version"},
      {kInfo, "", " is empty"},
  };
  for (const auto& change : cases) {
    EXPECT_ERROR(describe_with(plain_heatmaps(), replaced(kInfo, change[0], change[1])),
                 "model.onnx.modelinfo" + change[2]);
  }
}

TEST(ModelInfo, OverridesAKnownFamily) {
  const auto model =
      describe_with(posenet(), "[image]\nmean=123.15,115.9,103.06\nsize=513x289\n", "model.modelinfo");
  EXPECT_EQ(model->family, "posenet");
  EXPECT_THAT(model->image_inputs[0].sampling.mean, ElementsAre(123.15f, 115.9f, 103.06f));
  EXPECT_THAT(model->image_inputs[0].sampling.std, ElementsAre(1, 1, 1));
  EXPECT_EQ(model->image_inputs[0].size_for({0, 0, 100, 100}, {}), (Size{513, 289}));
}

TEST(ModelInfo, BindsInnerTensorsByTheirIds) {
  Graph graph = signature({1, 3, 256, 192}, {{"joints", {1, 17, 2}}});
  graph.add_value({"head/across"});
  graph.add_value({"head/down"});
  const auto model =
      describe_with(graph, "[modelinfo]\nfamily=simcc\n[head/down]\nid=Y\n[head/across]\nid=x\n");
  EXPECT_THAT(model->default_outputs, ElementsAre("head/across", "head/down"));
}

TEST(ModelInfo, AnIdThatFamiliesShareGoesByTheShape) {
  const auto family_with = [](const Shape& shape) {
    return describe_with(signature({1, 3, 640, 640}, {{"out", shape}}), "[out]\nid=people")->family;
  };
  EXPECT_EQ(family_with({1, 56, 8400}), "yolo-pose");
  EXPECT_EQ(family_with({1, 6, 56}), "movenet-multipose");
}

TEST(ModelInfo, GivesNoTensorTwoParts) {
  const auto model = describe_with(signature({1, 224, 224, 3}, {{"a", {1, -1, -1}}, {"b", {1, -1, -1}}}),
                                   "[modelinfo]\nfamily=blazepose-detector\noutputs=b,a,b\n[a]\nid=scores");
  EXPECT_THAT(model->pose_tensors, ElementsAre("b", "a"));
  EXPECT_THAT(model->default_outputs, ElementsAre("b", "a"));
}

TEST(ModelInfo, WarnsOfAnIdThatTwoTensorsHave) {
  std::string warning;
  const auto note = [](const char*, GLogLevelFlags, const char* message, void* text) {
    *static_cast<std::string*>(text) = message;
  };
  const guint handler = g_log_set_handler("Sinew", G_LOG_LEVEL_WARNING, note, &warning);
  const auto model = describe_with(plain_heatmaps(), replaced(kInfo, "id=picture", "id=heatmaps"));
  g_log_remove_handler("Sinew", handler);
  EXPECT_THAT(model->pose_tensors, ElementsAre("maps"));
  EXPECT_THAT(warning, ::testing::MatchesRegex(".*modelinfo:17: id=heatmaps replaces .*modelinfo:9"));
}

TEST(ModelInfo, GivesAClassifierItsLabels) {
  const ScratchFolder folder;
  Graph graph = signature({1, 3, 224, 224}, {{"logits", {1, 3}}});
  graph.path = folder / "é model.onnx";
  write_file_atomically(folder / "é model.modelinfo", "[modelinfo]\nlabels-file=labels.txt\n");
  EXPECT_ERROR(describe(graph), "modelinfo:2: labels-file");
  write_file_atomically(folder / "labels.txt", "\xef\xbb\xbftench, Tinca tinca\r\n\r\nshark\r\n\r\n");
  EXPECT_THAT(describe(graph)->labels, ElementsAre("tench, Tinca tinca", "", "shark"));
}

}  // namespace
}  // namespace sinew::test
