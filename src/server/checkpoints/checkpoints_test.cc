#include "checkpoints/checkpoints.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "base/text.h"
#include "checkpoints/store.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon::checkpoints {
namespace {

class Checkpoints : public testing::Test {
 protected:
  Checkpoints() {
    std::signal(SIGPIPE, SIG_IGN);
    EXPECT_TRUE(io::make_folder(place.folder));
  }
  ~Checkpoints() override {
    sh("chmod -R u+rwx ..");
    std::filesystem::remove_all(root);
  }

  std::string sh(const std::string& script) {
    const auto ran = io::run({{"sh", "-ec", script}, place.user.environment, place.folder}, {});
    EXPECT_EQ(ran.value().code, 0) << script << '\n' << ran.value().errors;
    return ran.value().output;
  }

  std::string checkpoint(const std::string& name) {
    const auto taken = take(place, name);
    EXPECT_TRUE(taken) << taken.error().message;
    return taken.value_or("");
  }

  void turn(const std::string& script) {
    const Span& span = spans.emplace_back(span_of(fmt::format("t{}", spans.size() + 1)));
    checkpoint(span.before);
    sh(script);
    checkpoint(span.after);
  }

  // Every name, kind, mode, target and byte.
  std::string everything() {
    return sh("find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort");
  }

  static std::string print(const std::vector<Change>& changes) {
    std::string text;
    for (const Change& change : changes) {
      text +=
          fmt::format("{}{}{}{}", text.empty() ? "" : " ", "?+~-"[static_cast<int>(change.action)],
                      change.path, change.is_disputed ? "!" : "");
    }
    return text;
  }

  std::string planned() { return print(plan(place, spans, "").value().changes); }

  // Gives what it could not restore.
  std::string rewind() {
    checkpoint("present");
    return print(restore(place, spans, "present").value());
  }

  // The files and links that a checkpoint has now.
  std::string stored() {
    checkpoint("now");
    const Files files =
        Store::scratch(place).value().files(commit_named(place, "now").value()).value();
    std::string paths;
    for (const auto& [path, version] : files) {
      if (version.has_content()) paths += path + '\n';
    }
    return paths;
  }

  std::string root = io::real_path(testing::TempDir()) + "/berth-" + io::random_uuid();
  Place place{{root + "/state"},
              "id",
              root + "/work",
              {{{"PATH", "/usr/bin:/bin"}, {"HOME", root + "/home"}}}};
  std::vector<Span> spans;
};

TEST_F(Checkpoints, WhatComesBackIsExactAndSoIsTheUndo) {
  sh(R"sh(printf 'a\r\nb\351' > text; echo key > secret; chmod 600 secret; echo run > tool
        chmod 4750 tool; ln -s nowhere link; mkdir -p empty deep/er shut .GIT; chmod 700 empty
        echo x > deep/er/file; echo y > shut/file; chmod 500 shut; echo z > .GIT/file
        echo odd > "$(printf '"a\n\\\377')"; head -c 20000000 /dev/urandom > large
        echo was-file > swap; mkdir swop; echo in > swop/in; echo '* text eol=crlf' > .gitattributes)sh");
  const std::string before = everything();
  turn(
      R"(echo new > text; chmod 644 secret tool; rm link large \"*; ln -s text link; rm -r deep empty
          chmod 700 shut; echo 2 > shut/file; chmod 500 shut; rm -r .GIT swap swop; mkdir swap
          echo in > swap/in; ln -s swap swop; mkdir -p made/empty; echo 1 > made/file)");
  turn("echo newer > text");
  const std::string after = everything();
  EXPECT_EQ(rewind(), "");
  EXPECT_EQ(everything(), before);
  EXPECT_EQ(print(restore(place, spans, "present").value()), "");
  EXPECT_EQ(everything(), before);

  checkpoint("rewound");
  EXPECT_EQ(print(restore(place, {{"present", "rewound"}}, "rewound").value()), "");
  EXPECT_EQ(everything(), after);
}

TEST_F(Checkpoints, APlanNamesWhatOthersHaveChanged) {
  sh("for name in alone between since earlier other gone same; do echo 0 > $name; done");
  turn("echo 1 | tee alone between since same new; rm gone");
  sh("echo user | tee between earlier");
  turn("echo 2 | tee between earlier");
  sh("echo user | tee since other; echo 0 > same");
  spans.push_back(span_of("t9"));
  EXPECT_EQ(planned(), "~alone ~between! ~earlier +gone -new ~since!");
  EXPECT_EQ(plan(place, spans, "").value().missing.size(), 1);
  EXPECT_EQ(rewind(), "");
  EXPECT_EQ(sh("cat between earlier other since"), "0\nuser\nuser\n0\n");
}

TEST_F(Checkpoints, AnIgnoredFileStaysEvenWhereTheTurnChangedTheRules) {
  sh("printf '.env\\nout\\n' > .gitignore; echo key > .env; echo 0 > notes");
  turn("echo notes > .gitignore; echo 1 | tee .env notes out");
  EXPECT_EQ(planned(), "?.env ~.gitignore ?notes -out");
  EXPECT_EQ(rewind(), "?.env ?notes");
  EXPECT_EQ(sh("cat .env notes; ls"), "1\n1\nnotes\n");
}

TEST_F(Checkpoints, AFolderStaysForWhatElseIsInIt) {
  sh("echo '*.o' > .gitignore; touch spot");
  turn(
      "mkdir a b c; touch a/a.c a/a.o b/b.c c/c.c; git init -q app; touch app/x; rm spot; mkdir "
      "spot");
  sh("touch b/mine spot/mine");
  EXPECT_EQ(rewind(), "?spot");
  EXPECT_EQ(sh("ls -d app/.git */*; ls"), "a/a.o\napp/.git\nb/mine\nspot/mine\na\napp\nb\nspot\n");
}

TEST_F(Checkpoints, ARestoreFollowsNoLink) {
  sh("mkdir early late ../outside; echo 0 | tee early/a late/a late/b; echo 1 > ../outside/a");
  turn("echo 1 | tee early/a late/a late/c; rm late/b");
  sh("rm -r early; ln -s ../outside early; echo 1 > ../outside/c");
  checkpoint("present");
  sh("rm -r late; ln -s ../outside late");
  EXPECT_EQ(print(restore(place, spans, "present").value()), "?early/a ?late/a ?late/b");
  EXPECT_EQ(sh("cd ../outside; ls; cat a"), "a\nc\n1\n");
}

TEST_F(Checkpoints, ARestoreGoesOnAfterAKillAndSparesWhatChangedMeanwhile) {
  sh("echo 0 | tee done undone edited");
  turn("echo 1 | tee done undone edited new kept");
  checkpoint("present");
  sh("echo 0 > done; touch .berth-restoring; echo user | tee edited kept");
  EXPECT_EQ(print(restore(place, spans, "present").value()), "?edited ?kept");
  EXPECT_EQ(sh("ls -A; cat *"), "done\nedited\nkept\nundone\n0\nuser\nuser\n0\n");
}

TEST_F(Checkpoints, WhatIsPastTheLimitsIsNamedAndLeftAlone) {
  sh("mkdir -p src/data; echo 0 > src/a; truncate -s 65M big still; cd src/data; truncate -s 60M "
     "$(seq 18)");
  EXPECT_EQ(
      checkpoint("first"),
      "Checkpoints leave out big (it is over 64 MiB), src/data (it goes past 200000 files or "
      "1024 MiB in all), still (it is over 64 MiB). Changes there cannot be shown or taken back.");
  turn("echo 1 | tee -a big src/a src/z; truncate -s 70M made");
  EXPECT_EQ(rewind(), "?big ?made ?src/data");
  EXPECT_EQ(sh("cat src/a; ls src made"), "0\nmade\n\nsrc:\na\ndata\n");

  place.user.environment["HOME"] = place.folder;
  place.session = "at-home";
  EXPECT_TRUE(contains(checkpoint("first"), "leave out " + place.folder + " (it goes past"));
  EXPECT_EQ(stored(), "");
}

TEST_F(Checkpoints, ATreeThatIsListedOnSeveralThreadsMissesNothing) {
  sh("for n in $(seq 100); do mkdir -p $n/in; (cd $n/in; touch $(seq 50)); done");
  turn(
      "echo 1 | tee 1/in/1 99/in/50; mkdir 50/a; touch 50/a/new; rm 7/in/*; touch 7/in/$(seq -s ' "
      "7/in/' 49)");
  EXPECT_EQ(planned(), "~1/in/1 -50/a -50/a/new +7/in/50 ~99/in/50");
}

TEST_F(Checkpoints, AnEditInTheSameInstantIsSeen) {
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(io::write_file(place.folder + "/file", "a"));
    spans.clear();
    turn("printf b > file");
    ASSERT_EQ(planned(), "~file");
  }
}

TEST_F(Checkpoints, NothingThatAKillLeftIsInTheWayAndPacksAreJoined) {
  turn("echo 0 > file");
  const std::string store = store_folder(place);
  sh("cd " + store +
     "; mkdir ../id.scratch; echo junk > latest; touch index.lock packed-refs.lock\n" +
     "mkdir refs/heads; touch refs/heads/none.lock objects/pack/tmp_pack_x objects/pack/x.keep");
  for (int round = 0; round < 110; ++round) {
    ASSERT_TRUE(io::write_file(place.folder + "/file", std::to_string(round)));
    checkpoint("again");
  }
  EXPECT_LT(io::list_folder(store + "/objects/pack").size(), 100);
  EXPECT_TRUE(contains(diff(place, spans[0], false).value().diff, "+0\n"));
  EXPECT_TRUE(forget(place.paths, place.session));
  EXPECT_TRUE(io::list_folder(place.paths.checkpoints()).empty());
}

TEST_F(Checkpoints, BerthsOwnStateIsNeverStored) {
  place.paths.state = place.folder + "/state";
  sh("mkdir state; touch state/journal.db file");
  EXPECT_EQ(stored(), "file\n");
}

TEST_F(Checkpoints, EverySourceOfIgnoreRulesCounts) {
  sh(R"(mkdir -p ../home/.config/git lib out; echo global > ../home/.config/git/ignore; git init -q
        echo local > .git/info/exclude; printf 'out\n*.log\n' > .gitignore; git -C lib init -q
        echo own > lib/.git/info/exclude; touch global local out/tracked out/not a.log b.log
        touch lib/global lib/own lib/c.log; git add -f out/tracked b.log)");
  EXPECT_EQ(stored(), ".gitignore\nb.log\nlib/c.log\nout/tracked\n");
  sh("git config core.excludesFile '~/other'; git config core.ignoreCase true; echo C.LOG > "
     "~/other");
  EXPECT_EQ(stored(), ".gitignore\nb.log\nglobal\nlib/global\nout/tracked\n");
  place.folder += "/out";
  EXPECT_EQ(stored(), "tracked\n");
}

TEST_F(Checkpoints, IgnoresWhatGitIgnores) {
  sh(R"(git init -q; for d in . a b a/a a/b b/a a/b/a; do mkdir -p $d
        touch $d/x.c $d/ab $d/'s ' $d/'#h' $d/'!e' $d/'*'; done)");
  const std::vector<std::string> names{"a",  "b",    "*",    "**",  "*.c",  "a*",
                                       "?b", "[ab]", "[!a]", "s ",  "s\\ ", "\\#h",
                                       "#h", "\\!e", "\\*",  "x.c", "a**",  "["};
  std::mt19937 dice(1);
  const auto rules = [&] {
    std::string text;
    for (auto lines = dice() % 4; lines > 0; --lines) {
      text += std::string(dice() % 3 == 0 ? "!" : "") + (dice() % 4 == 0 ? "/" : "");
      for (auto more = dice() % 5; more > 2; --more) text += names[dice() % 4] + "/";
      text += names[dice() % names.size()] + (dice() % 4 == 0 ? "/" : "") +
              (dice() % 8 == 0 ? "\r\n" : "\n");
    }
    return text;
  };
  for (int round = 0; round < 60; ++round) {
    const std::string outer = rules();
    const std::string inner = rules();
    ASSERT_TRUE(io::write_file(place.folder + "/.gitignore", outer));
    ASSERT_TRUE(io::write_file(place.folder + "/a/.gitignore", inner));
    ASSERT_EQ(stored(), sh("git ls-files -o --exclude-standard")) << outer << "and in a:\n"
                                                                  << inner;
  }
}

}  // namespace
}  // namespace berth::daemon::checkpoints
