package ticklease.spring;

import java.lang.reflect.Method;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.SchedulingConfiguration;

/**
 * Keeps Spring's own timer from calling a {@link OncePerTick} method. It has no condition, because
 * with ticklease switched off that timer would run the method on every replica.
 */
@AutoConfiguration
class SchedulingAutoConfiguration {
  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static BeanFactoryPostProcessor tickleaseScheduledProcessorSwap() {
    // The processor's own bean name differs between Spring's versions.
    String springs = SchedulingConfiguration.class.getName();
    return beans -> {
      for (String name : beans.getBeanDefinitionNames()) {
        if (springs.equals(beans.getBeanDefinition(name).getFactoryBeanName())
            && beans.getType(name, false) == ScheduledAnnotationBeanPostProcessor.class) {
          replace((BeanDefinitionRegistry) beans, name);
        }
      }
    };
  }

  private static void replace(BeanDefinitionRegistry registry, String name) {
    RootBeanDefinition replacement = new RootBeanDefinition(OtherMethodsProcessor.class);
    replacement.setRole(BeanDefinition.ROLE_INFRASTRUCTURE);
    registry.removeBeanDefinition(name);
    registry.registerBeanDefinition(name, replacement);
  }

  /** Spring's processor, for every {@code @Scheduled} method but ticklease's. */
  static class OtherMethodsProcessor extends ScheduledAnnotationBeanPostProcessor {
    @Override
    protected void processScheduled(Scheduled scheduled, Method method, Object bean) {
      if (!AnnotatedElementUtils.hasAnnotation(method, OncePerTick.class)) {
        super.processScheduled(scheduled, method, bean);
      }
    }
  }
}
