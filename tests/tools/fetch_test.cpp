#include "core/base/file.h"
#include "core/describe/catalog.h"
#include "tests/support/archive_writer.h"
#include "tests/tools/program.h"
#include "tests/tools/web_server.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

const std::string kWeights = "the model's weights";
const std::string kOtherBuild = "the same weights, built again";
const std::string kWheel = "toy-1.0-py3-none-any.whl";

std::string digest(const std::string& text) { return sha256(std::as_bytes(std::span(text))); }

class Fetch : public ::testing::Test {
 protected:
  Fetch() {
    write_file_atomically(site_ / "model.bin", kWeights);
    write_file_atomically(site_ / "other.bin", kOtherBuild);
    write_archive(site_ / ("files/" + kWheel), ArchiveKind::Zip,
                  {{"toy/model", kWeights}, {"toy/other", kOtherBuild}});
    write_file_atomically(site_ / "simple/toy/index.html",
                          concat("<a href='../../files/not-", kWheel, "'></a><a href=\"../../files/", kWheel,
                                 "#sha256=0\">", kWheel, "</a>"));
    write_archive(site_ / "npm/@maker/toy/-/toy-1.0.tgz", ArchiveKind::GzippedTar,
                  {{"package/model", kWeights}});
    wheel_digest_ = digest(text_in(site_ / ("files/" + kWheel)));
  }

  std::string at(const std::string& path) const { return concat(R"({"url": ")", server_.url(), path, "\"}"); }
  static std::string in(const char* package, const char* member, const std::string& more = "") {
    return concat(R"({"package": ")", package, R"(", "member": ")", member, "\"", more, "}");
  }

  /// Fetches from a catalog in which `one` has the file a.bin, and `two` has b.bin as well.
  Outcome fetch(const std::vector<std::string>& sources, const std::string& name = "one") {
    return Process(command(sources, name)).outcome();
  }

  Launch command(const std::vector<std::string>& sources, const std::string& name = "one") {
    const std::string file =
        concat(R"({"sha256": ")", digest(kWeights), R"(", "sources": [)", join(sources), "]}");
    write_file_atomically(home_ / "catalog.json",
                          concat(R"({
        "entries": [{"name": "one", "licence": "MIT", "files": ["a.bin"]},
                    {"name": "two", "licence": "MIT", "files": ["a.bin", "b.bin"]}],
        "files": {"a.bin": )",
                                 file, R"(, "b.bin": )", file, R"(},
        "packages": {
          "npm": {"registry": "npm", "name": "@maker/toy", "archive": "toy-1.0.tgz"},
          "wheel": {"registry": "pypi", "name": "toy", "archive": ")",
                                 kWheel, R"(", "sha256": ")", wheel_digest_, "\"}}}"));
    return sinew_at(home_.path(), {"fetch", name}, environment_);
  }

  void expect_fetched(const Outcome& outcome, const std::string& content = kWeights) const {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out, cache_ + "/a.bin\n");
    EXPECT_EQ(text_in(cache_ + "/a.bin"), content);
    EXPECT_THAT(files_in(cache_), ElementsAre("a.bin"));
  }

  ScratchFolder home_;
  ScratchFolder site_;
  WebServer server_{site_.path()};
  std::string cache_ = home_ / ".cache/sinew/models";
  std::string wheel_digest_;
  Variables environment_{{"SINEW_CATALOG", home_ / "catalog.json"},
                         {"PIP_INDEX_URL", server_.url() + "/simple"},
                         {"npm_config_registry", server_.url() + "/npm"}};
};

TEST_F(Fetch, TakesTheFirstSourceThatWorksAndAsksNoOther) {
  expect_fetched(fetch({at("/absent"), at("/other.bin"), at("/moved/model.bin"), at("/spare")}));
  EXPECT_THAT(server_.requests(), ElementsAre("/absent", "/other.bin", "/moved/model.bin", "/model.bin"));
}

TEST_F(Fetch, TriesAgainAfterAFailureThatMayPassButNotForEver) {
  expect_fetched(fetch({at("/cut/model.bin"), at("/flaky/model.bin")}));
  EXPECT_EQ(std::ranges::count(server_.requests(), "/cut/model.bin"), 4);
  EXPECT_EQ(std::ranges::count(server_.requests(), "/flaky/model.bin"), 3);
}

TEST_F(Fetch, TakesAFileFromAnArchiveAtAnAddress) {
  write_archive(site_ / "sdk.zip", ArchiveKind::Zip,
                {{"2023/big-nano/net.onnx", kOtherBuild}, {"2023/nano/net.onnx", kWeights}});
  expect_fetched(fetch({concat(R"({"url": ")", server_.url(), R"(/sdk.zip", "member": "nano/net.onnx"})")}));
}

TEST_F(Fetch, AutoGetsTheBestInReachAndSaysWhenThatIsNotTheFirst) {
  const auto file = [&](const char* path) {
    return concat(R"({"sha256": ")", digest(kWeights), R"(", "sources": [)", at(path), "]}");
  };
  write_file_atomically(home_ / "catalog.json",
                        concat(R"({
      "entries": [{"name": "blazepose-full", "licence": "MIT", "files": ["second.bin"]},
                  {"name": "rtmpose-s", "licence": "MIT", "files": ["finder.bin", "best.bin"]}],
      "files": {"second.bin": )",
                               file("/second.bin"), R"(, "finder.bin": )", file("/model.bin"),
                               R"(, "best.bin": )", file("/best.bin"), "}}"));
  const auto fetch_auto = [&] {
    return Process(sinew_at(home_.path(), {"fetch", "auto"}, environment_)).outcome();
  };

  const Outcome none = fetch_auto();
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.err, HasSubstr("can be fetched: rtmpose-s, blazepose-full"));

  write_file_atomically(site_ / "second.bin", kWeights);
  const Outcome second = fetch_auto();
  EXPECT_EQ(second.status, 0);
  EXPECT_EQ(second.out, cache_ + "/second.bin\n");
  EXPECT_THAT(second.err,
              AllOf(HasSubstr("/best.bin: "), HasSubstr("blazepose-full stands in for rtmpose-s")));

  write_file_atomically(site_ / "best.bin", kWeights);
  const Outcome best = fetch_auto();
  EXPECT_THAT(lines_of(best.out), ElementsAre(cache_ + "/finder.bin", cache_ + "/best.bin"));
  EXPECT_THAT(best.err, Not(HasSubstr("blazepose")));
}

TEST_F(Fetch, ListsEveryFailureAndLeavesNothing) {
  const Outcome outcome =
      fetch({at("/absent"), at("/other.bin"), in("wheel", "toy/absent"), in("npm", "absent")});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(lines_of(outcome.err),
              ElementsAre(HasSubstr("cannot fetch a.bin"), AllOf(HasSubstr("/absent"), HasSubstr("404")),
                          HasSubstr("SHA-256 is " + digest(kOtherBuild)),
                          HasSubstr(kWheel + ": the archive has no toy/absent"), HasSubstr("toy-1.0.tgz"),
                          HasSubstr(cache_ + "/a.bin")));
  EXPECT_THAT(files_in(cache_), IsEmpty());
}

TEST_F(Fetch, DownloadsAWheelOnceForAllItsFiles) {
  EXPECT_EQ(fetch({in("wheel", "toy/model")}, "two").status, 0);
  EXPECT_EQ(text_in(cache_ + "/b.bin"), kWeights);
  EXPECT_THAT(server_.requests(), ElementsAre("/simple/toy/", "/files/" + kWheel));
}

TEST_F(Fetch, RefusesAWheelThatHasChanged) {
  wheel_digest_ = digest("another wheel");
  EXPECT_THAT(fetch({in("wheel", "toy/model")}).err, HasSubstr("not " + wheel_digest_));
  EXPECT_THAT(files_in(cache_), IsEmpty());
}

TEST_F(Fetch, KeepsAnotherBuildThatASourcePins) {
  const std::string other = in("wheel", "toy/other", concat(R"(, "sha256": ")", digest(kOtherBuild), "\""));
  expect_fetched(fetch({at("/absent"), other}), kOtherBuild);
  expect_fetched(fetch({at("/model.bin"), other}), kOtherBuild);
}

TEST_F(Fetch, FollowsPipsFile) {
  environment_["PIP_CONFIG_FILE"] = home_ / "pip.conf";
  environment_["PIP_INDEX_URL"] = server_.url() + "/empty";
  write_file_atomically(
      home_ / "pip.conf",
      concat("\ufeff; ours\r\n[global]\r\n  index-url = ", server_.url(),
             "/overridden\nproxy: ", server_.url(), "\nextra_index_url =\n  ", server_.url(),
             "/also-empty\n  ", server_.url(), "/moved/simple\n[search]\nproxy = ", server_.url(), "0\n"));
  expect_fetched(fetch({in("wheel", "toy/model")}));
  EXPECT_THAT(server_.requests(), Each(StartsWith("http://"))) << "only a proxy is asked for whole URLs";
  EXPECT_THAT(server_.requests(), Not(Contains(HasSubstr("overridden"))));
}

TEST_F(Fetch, FollowsNpmsRegistryForTheScope) {
  environment_["npm_config_registry"] = server_.url() + "/empty";
  write_file_atomically(
      home_ / ".npmrc",
      concat("; ours\r\nfund\nca[]=x\n//host/:_authToken=t\n@maker:registry=\"", server_.url(), "/npm\"\n"));
  expect_fetched(fetch({in("npm", "package/model")}));
}

TEST_F(Fetch, KeepsPasswordsAndTokensOutOfItsMessages) {
  const std::string with_password = server_.url().insert(7, "me:hunter2@");
  const auto address = [&](const char* path) { return concat(R"({"url": ")", with_password, path, "\"}"); };
  environment_["PIP_INDEX_URL"] = with_password + "/empty";
  environment_["npm_config_https_proxy"] = "me:hunter2@127.0.0.1:no-port";
  const Outcome failure =
      fetch({address("/absent?token=hunter2"), in("wheel", "toy/model"), in("npm", "package/model")});
  EXPECT_EQ(failure.status, 1);
  EXPECT_THAT(failure.err, AllOf(HasSubstr(server_.url() + "/empty"), Not(HasSubstr("hunter2"))));

  environment_["PIP_CONFIG_FILE"] = home_ / "pip.conf";
  write_file_atomically(home_ / "pip.conf", "[global]\n" + with_password);
  EXPECT_THAT(fetch({in("wheel", "toy/model")}).err,
              AllOf(HasSubstr("pip.conf has a line"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(fetch({address("/model.bin")}).err,
              AllOf(HasSubstr("Fetched a.bin"), Not(HasSubstr("hunter2"))));
}

TEST_F(Fetch, ReplacesOnlyADamagedFile) {
  write_file_atomically(cache_ + "/a.bin", kWeights.substr(0, 5));
  expect_fetched(fetch({at("/model.bin")}));
  expect_fetched(fetch({at("/model.bin")}));
  EXPECT_EQ(server_.requests().size(), 1);
}

TEST_F(Fetch, SaysThatTheDiskIsFullAndLeavesNothing) {
  const std::string large(100'000, 'w');
  write_file_atomically(site_ / "large.bin", large);
  Launch launch =
      command({concat(R"({"url": ")", server_.url(), R"(/large.bin", "sha256": ")", digest(large), "\"}")});
  launch.file_size_limit = large.size() / 2;
  const Outcome outcome = Process(launch).outcome();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("cannot write " + cache_ + "/a.bin"), HasSubstr("File too large")));
  EXPECT_THAT(files_in(cache_), IsEmpty());
  launch.file_size_limit.reset();
  expect_fetched(Process(launch).outcome(), large);
}

TEST_F(Fetch, SharesACacheWithOthersUnderAnyName) {
  environment_["XDG_CACHE_HOME"] = home_ / kOddName;
  cache_ = home_ / kOddName + "/sinew/models";
  const Launch launch = command({at("/model.bin")});
  std::array fetches{Process(launch), Process(launch), Process(launch), Process(launch)};
  for (Process& fetch : fetches) fetch.status();
  for (Process& fetch : fetches) expect_fetched(fetch.outcome());
}

TEST_F(Fetch, PrefersTheModelPath) {
  write_file_atomically(home_ / "mine/a.bin", kOtherBuild);
  environment_["SINEW_MODEL_PATH"] = concat(home_ / "absent", "::", home_ / "mine");
  EXPECT_EQ(fetch({at("/model.bin")}).out, home_ / "mine/a.bin\n");
  EXPECT_THAT(server_.requests(), IsEmpty());
}

TEST_F(Fetch, ExplainsBadRequests) {
  EXPECT_THAT(fetch({}, "three").err, HasSubstr("no 'three'. It has: one, two"));
  EXPECT_THAT(fetch({"{}"}).err, HasSubstr("is not a catalog"));
  write_file_atomically(home_ / ".cache", "a file in the folder's place");
  EXPECT_THAT(fetch({at("/model.bin")}).err, HasSubstr("cannot create"));
}

TEST(BuiltInCatalog, PinsEveryFileAndTriesThePublishersAddressFirst) {
  const Catalog catalog = load_catalog();
  EXPECT_THAT(auto_entries(catalog),
              ElementsAre(find_entry(catalog, "rtmpose-s"), find_entry(catalog, "blazepose-full")));
  for (const CatalogEntry& entry : catalog) {
    for (const CatalogFile& file : entry.files) {
      EXPECT_THAT(file.sources.at(0).url, StartsWith("https://"));
      for (const Source& source : file.sources) {
        EXPECT_EQ(source.sha256.size(), 64) << file.name;
        if (!source.url.starts_with("https://github.com/")) continue;
        EXPECT_THAT(source.url, ContainsRegex("/raw/[0-9a-f]{40}/")) << "a branch can move";
      }
    }
  }
  EXPECT_EQ(lines_of(Process(sinew_at(ScratchFolder().path(), {"fetch", "--list"})).outcome().out).size(),
            catalog.size());
}

TEST(BuiltInCatalog, PinsTheFilesThatTheTestsUse) {
  SKIP_WITHOUT_DATA();
  const Catalog catalog = load_catalog();
  for (const char* name :
       {"blazepose-full", "blazepose-lite", "movenet-lightning-int8", "posenet-int8", "bodypix"}) {
    for (const CatalogFile& file : find_entry(catalog, name)->files)
      EXPECT_EQ(sha256(read_file(data_path("models/" + file.name))), file.sources.front().sha256);
  }
  const CatalogFile& rtmpose = find_entry(catalog, "rtmpose-s")->files.back();
  EXPECT_EQ(sha256(read_file(data_path("modern/" + rtmpose.name))), rtmpose.sources.front().sha256);
}

}  // namespace
}  // namespace sinew::test
