const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = vscode.workspace.getConfiguration("gbn").get("path");
  // With no `transport` the client uses standard input and output, and adds no `--stdio` option.
  client = new LanguageClient("gbn", "gbn", { command, args: ["lsp"] }, {
    documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "gbn" })),
    synchronize: { fileEvents: vscode.workspace.createFileSystemWatcher("**/*.{gbn,csv,tsv}") },
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
