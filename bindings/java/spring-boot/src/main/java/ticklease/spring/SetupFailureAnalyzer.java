package ticklease.spring;

import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Has Boot print a mistake's message in place of its stack trace. */
final class SetupFailureAnalyzer extends AbstractFailureAnalyzer<SetupException> {
  @Override
  protected FailureAnalysis analyze(Throwable failure, SetupException mistake) {
    return new FailureAnalysis(mistake.getMessage(), null, mistake);
  }
}
