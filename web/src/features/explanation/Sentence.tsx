const QUOTE_OR_NAME =
  /(“[^”]*”)|(?<![\w@./-])([a-z][a-z\d]*_\w+(?:[./]\w+|\[\d+\])*)(?![\w@-]|\.\w)( \([^()]*\))?/gi;

/** Sets names such as issue_refund as code, and lets the arguments after them recede. Quotations stay plain. */
export function Sentence({ text }: { text: string }) {
  return (
    <span className="sentence">
      {text.split(QUOTE_OR_NAME).map((piece, index) => {
        if (!piece || index % 4 < 2) return piece;
        return index % 4 === 2 ? (
          <code key={index}>{piece}</code>
        ) : (
          <span key={index} className="aside">
            {piece}
          </span>
        );
      })}
    </span>
  );
}
