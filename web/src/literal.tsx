// Text that must read as it will run: what has no glyph, or reorders its neighbours, is named.

const HIDDEN = /([^\S \t\n]|(?![\t\n])[\p{C}\p{Default_Ignorable_Code_Point}\u2800])/u;

const nameOf = (character: string) =>
  `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;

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
