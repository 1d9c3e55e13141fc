// Runs the rules off the page's thread. The first message is the compiled module; each later one is a request.
onmessage = async ({ data: module }) => {
  const go = new Go();
  go.run(await WebAssembly.instantiate(module, go.importObject));
  onmessage = ({ data: { action, files } }) => {
    try {
      const read = ({ name, blob }) => ({ name, bytes: new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob)) });
      postMessage({ answer: JSON.parse(self[action](files.map(read))) });
    } catch (error) {
      postMessage({ error: String(error) });
    }
  };
  postMessage({});
};
