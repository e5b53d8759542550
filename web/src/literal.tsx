// Text that must read as it will run: what has no glyph, or reorders its neighbours, is named.
// Terminals have the same rule, in src/common/terminal/display.cc.

const NO_GLYPH = String.raw`\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800`;
const BEYOND_ASCII = String.raw`[^\0-\x7f${NO_GLYPH}]`;
const EMOJI = String.raw`\p{Extended_Pictographic}`;
// Emoji and several scripts need a selector or a joiner, and there it shapes what is seen.
const SELECTOR = String.raw`(?<=${EMOJI})\uFE0F`;
const JOINER = String.raw`(?<=${BEYOND_ASCII}|${EMOJI}\uFE0F)[\u200C\u200D]${BEYOND_ASCII}`;
const HIDDEN = new RegExp(String.raw`((?![ \t\n]|${SELECTOR}|${JOINER})[${NO_GLYPH}])`, "gu");

const nameOf = (character: string) =>
  `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;

/** For a place that takes no markup. */
export const literal = (text: string) => text.replace(HIDDEN, nameOf);

export const Literal = ({ text }: { text: string }) => (
  <>
    {text.split(HIDDEN).map((part, index) =>
      index % 2 === 0 ? (
        part
      ) : (
        <mark class="hidden-character" title="An invisible character">
          {nameOf(part)}
        </mark>
      ),
    )}
  </>
);
