
  propose:
    needs: [plan, bisect]
    # Under act, the outputs of a skipped job aren't empty.
    if: ${{ !cancelled() && needs.bisect.result != 'skipped' && needs.bisect.outputs.result != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    env:
      HEAD: ${{ needs.plan.outputs.head }}
      PR: ${{ needs.plan.outputs.pr }}
      RESULT: ${{ needs.bisect.outputs.result }}
    steps:
%CHECKOUT%
%INSTALL%
%APP%
      - run: printenv RESULT > "$RUNNER_TEMP/bisection.json"
      - run: onebit-pins gate propose "$RUNNER_TEMP/bisection.json" --pr "$PR" --head "$HEAD"
%TOKEN%
