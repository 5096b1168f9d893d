const MOST_BARS = 8;
const [processor, text, count, chart] = ["processor", "text", "count", "chart"].map(id => document.getElementById(id));
const cards = [...document.querySelectorAll("article")];
const words = cards.map(card => [...card.querySelectorAll("h2, pre")].map(part => part.textContent).join("\n").toLowerCase());

function filter() {
  let shown = 0;
  cards.forEach((card, index) => {
    const elsewhere = processor.value !== "" && card.dataset.processor !== processor.value;
    card.hidden = elsewhere || !words[index].includes(text.value.toLowerCase());
    shown += !card.hidden;
    chart.children[index].hidden = card.hidden || shown > MOST_BARS;
  });
  count.textContent = `${shown} of ${cards.length} shown`;
}

async function copy(button) {
  const report = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(report.value);
    button.textContent = "Copied";
  } catch {
    // Without the clipboard, as on a page that is served over plain HTTP, the reader copies it.
    report.hidden = false;
    report.select();
    button.textContent = document.execCommand("copy") ? "Copied" : "Copy the text below";
  }
}

document.forms[0].addEventListener("input", filter);
document.forms[0].addEventListener("change", filter);
document.forms[0].addEventListener("submit", event => event.preventDefault());
document.querySelectorAll("button").forEach(button => button.addEventListener("click", () => copy(button)));
filter();
