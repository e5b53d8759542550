#include "terminal/markdown.h"

#include <md4c.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

// References and short table rows can swell a text. Past this much work for each byte, it is shown
// as it was written.
constexpr std::int64_t kMaxSwelling = 8;
constexpr std::int64_t kMinWork = 1000;

// Takes md4c's callbacks.
class Typesetter {
 public:
  Typesetter(const Style& style, std::int64_t work) : style_(style), work_(work) {}

  template <auto kStep, class Type>
  static int on(Type type, void* detail, void* self) {
    return static_cast<Typesetter*>(self)->run(kStep, type, detail);
  }
  template <auto kStep>
  static int on(MD_TEXTTYPE type, const char* text, MD_SIZE size, void* self) {
    return static_cast<Typesetter*>(self)->run(kStep, type, std::string_view(text, size));
  }

  Lines take() { return std::move(rows_); }

  void enter_block(MD_BLOCKTYPE type, void* detail) {
    if (!spans_.empty()) end_row();
    if (depth_++ == 1 && !rows_.empty()) rows_.emplace_back();
    if (type == MD_BLOCK_UL) numbers_.emplace_back();
    if (type == MD_BLOCK_OL) numbers_.emplace_back(static_cast<MD_BLOCK_OL_DETAIL*>(detail)->start);
    if (type == MD_BLOCK_LI) {
      auto& number = numbers_.back();
      const std::string mark = number ? std::to_string((*number)++) + ". " : "• ";
      indent(mark, std::string(width_of(mark), ' '));
    }
    if (type == MD_BLOCK_QUOTE) indent("▎ ", "▎ ");
    if (type == MD_BLOCK_HR) spans_.push_back({repeat("┄", style_.columns / 2), Ink::dim});
    if (type == MD_BLOCK_TR) table_.emplace_back();
    if (type == MD_BLOCK_CODE) code_.emplace();
    const bool is_heading = type == MD_BLOCK_H || type == MD_BLOCK_TH;
    inks_.push_back(is_heading ? Ink::bold : type == MD_BLOCK_QUOTE ? Ink::italic : inks_.back());
  }

  void leave_block(MD_BLOCKTYPE type, void* detail) {
    --depth_;
    inks_.pop_back();
    if (type == MD_BLOCK_TH || type == MD_BLOCK_TD)
      return table_.back().push_back(std::exchange(spans_, {}));
    if (!spans_.empty() || first_ != later_.back()) end_row();
    if (type == MD_BLOCK_UL || type == MD_BLOCK_OL) numbers_.pop_back();
    if (type == MD_BLOCK_LI || type == MD_BLOCK_QUOTE) later_.pop_back();
    first_ = later_.back();
    if (type == MD_BLOCK_TABLE) end_table();
    if (type == MD_BLOCK_CODE) end_code(static_cast<MD_BLOCK_CODE_DETAIL*>(detail)->lang);
  }

  void enter_span(MD_SPANTYPE type, void* /*detail*/) {
    inks_.push_back(type == MD_SPAN_EM       ? Ink::italic
                    : type == MD_SPAN_STRONG ? Ink::bold
                                             : Ink::cyan);
  }

  void leave_span(MD_SPANTYPE type, void* detail) {
    inks_.pop_back();
    if (type != MD_SPAN_A && type != MD_SPAN_IMG) return;
    const MD_ATTRIBUTE& to = type == MD_SPAN_A ? static_cast<MD_SPAN_A_DETAIL*>(detail)->href
                                               : static_cast<MD_SPAN_IMG_DETAIL*>(detail)->src;
    work_ -= to.size;
    const std::string target = flatten({to.text, to.size});
    if (spans_.empty() || spans_.back().text != target)
      spans_.push_back({" (" + target + ")", Ink::dim});
  }

  void add_text(MD_TEXTTYPE type, std::string_view text) {
    if (code_) {
      *code_ += text == "\n" ? "\n" : flatten(text);
    } else if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR) {
      end_row();
    } else if (!spans_.empty() && spans_.back().ink == inks_.back()) {
      spans_.back().text += flatten(text);
    } else {
      spans_.push_back({flatten(text), inks_.back()});
    }
  }

 private:
  int run(auto step, auto... arguments) {
    if (work_ > 0) (this->*step)(arguments...);
    return --work_ > 0 ? 0 : -1;
  }

  // Past half the width, a mark is part of the text.
  void indent(const std::string& first, const std::string& later) {
    const bool fits = width_of(first_ + first) <= style_.columns / 2;
    if (fits) first_ += first;
    if (!fits) spans_.push_back({first, Ink::dim});
    later_.push_back(later_.back() + (fits ? later : ""));
  }

  void end_row() {
    const auto painted = [&](const std::string& marks) {
      return trim(marks).empty() ? marks : style_.paint(Ink::dim, marks);
    };
    append(rows_, flow(style_, std::exchange(spans_, {}), width_of(first_), painted(first_),
                       painted(later_.back())));
    first_ = later_.back();
  }

  void end_code(const MD_ATTRIBUTE& language) {
    const std::string space(width_of(first_) - kMarginColumns, ' ');
    const Style inner{style_.colour, style_.columns - space.size()};
    const bool is_diff = std::string_view(language.text, language.size) == "diff";
    for (const std::string& row :
         lines_of(is_diff ? inner.quote_diff(*code_) : inner.quote(*code_, Ink::cyan)))
      rows_.push_back(space + row);
    code_.reset();
  }

  // The rows of one that is too wide flow like text.
  void end_table() {
    const auto width = [](const Spans& cell) {
      std::size_t sum = 0;
      for (const Span& span : cell) sum += width_of(span.text);
      return sum;
    };
    std::vector<std::size_t> widths(table_.at(0).size());
    std::size_t total = width_of(first_) - 2;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      for (const auto& cells : table_) widths[i] = std::max(widths[i], width(cells.at(i)));
      total += widths[i] + 2;
    }
    for (const auto& cells : std::exchange(table_, {})) {
      for (std::size_t i = 0; i < widths.size(); ++i) {
        spans_.insert(spans_.end(), cells[i].begin(), cells[i].end());
        if (i + 1 == widths.size()) break;
        spans_.push_back(
            {total > style_.columns ? " | " : std::string(widths[i] - width(cells[i]) + 2, ' '),
             Ink::plain});
      }
      end_row();
    }
  }

  const Style& style_;
  std::int64_t work_;
  Lines rows_;
  Spans spans_;  // Of the row or cell that is being set.
  int depth_ = 0;
  std::vector<Ink> inks_{Ink::plain};
  std::string first_ = "  ";  // What starts the next row.
  Lines later_{"  "};         // What starts those after it, in each open item or quote.
  std::vector<std::optional<unsigned>> numbers_;  // The next in each open list.
  std::vector<std::vector<Spans>> table_;
  std::optional<std::string> code_;
};

}  // namespace

Lines render_markdown(const Style& style, std::string_view text) {
  text = trim(text);
  if (text.empty()) return {};
  Typesetter setter(style, (kMaxSwelling * std::ssize(text)) + kMinWork);
  const MD_PARSER parser{.flags = MD_FLAG_TABLES | MD_FLAG_NOHTML | MD_FLAG_NOINDENTEDCODEBLOCKS,
                         .enter_block = Typesetter::on<&Typesetter::enter_block>,
                         .leave_block = Typesetter::on<&Typesetter::leave_block>,
                         .enter_span = Typesetter::on<&Typesetter::enter_span>,
                         .leave_span = Typesetter::on<&Typesetter::leave_span>,
                         .text = Typesetter::on<&Typesetter::add_text>};
  const bool is_set =
      md_parse(text.data(), static_cast<MD_SIZE>(text.size()), &parser, &setter) == 0;
  return is_set ? setter.take() : wrap(style, text, Ink::plain);
}

}  // namespace berth
