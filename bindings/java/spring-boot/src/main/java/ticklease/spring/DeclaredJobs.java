package ticklease.spring;

import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.EmbeddedValueResolver;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.util.function.SingletonSupplier;
import ticklease.Client;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.TickleaseException;
import ticklease.spring.SchedulingAutoConfiguration.OtherMethodsProcessor;

/** Finds the application's {@link OncePerTick} methods, and makes a job of each schedule. */
final class DeclaredJobs implements SmartInitializingSingleton {
  /** A job, the method that does its work, and how long after the start this replica joins in. */
  record Declared(Job job, JobMethod method, Duration initialDelay) {}

  private final ConfigurableListableBeanFactory beans;
  private final Client client;
  private final SingletonSupplier<List<Declared>> all = SingletonSupplier.of(this::find);

  DeclaredJobs(ConfigurableListableBeanFactory beans, Client client) {
    this.beans = beans;
    this.client = client;
  }

  /** Call it only once all singletons exist, so that each method is found behind its proxies. */
  List<Declared> all() {
    return all.obtain();
  }

  List<String> names() {
    return all().stream().map(declared -> declared.job().name()).sorted().toList();
  }

  /** A mistake fails the start, also on a replica that runs no jobs. */
  @Override
  public void afterSingletonsInstantiated() {
    all();
  }

  private List<Declared> find() {
    List<Declared> found = new ArrayList<>();
    for (String bean : beans.getBeanNamesForType(Object.class)) {
      Class<?> type = ScopedProxyUtils.isScopedTarget(bean) ? null : typeOf(bean);
      if (type != null && AnnotationUtils.isCandidateClass(type, OncePerTick.class)) {
        MethodIntrospector.selectMethods(type, DeclaredJobs::annotationOf)
            .forEach((method, once) -> found.addAll(declare(bean, method, once)));
      }
    }
    refuseRepeatedNames(found);
    if (!found.isEmpty()) {
      refuseOtherTimers();
    }
    return List.copyOf(found);
  }

  private static OncePerTick annotationOf(Method method) {
    return AnnotatedElementUtils.findMergedAnnotation(method, OncePerTick.class);
  }

  /** The class behind any proxies. This creates no bean. */
  private Class<?> typeOf(String bean) {
    String scoped = ScopedProxyUtils.getTargetBeanName(bean);
    if (beans.containsBeanDefinition(scoped)) {
      return typeOf(scoped);
    }
    Object made = beans.getSingleton(bean);
    return made == null || made instanceof FactoryBean
        ? AutoProxyUtils.determineTargetClass(beans, bean)
        : AopProxyUtils.ultimateTargetClass(made);
  }

  private List<Declared> declare(String bean, Method method, OncePerTick once) {
    try {
      Set<Scheduled> schedules =
          AnnotatedElementUtils.getMergedRepeatableAnnotations(
              method, Scheduled.class, Schedules.class);
      if (schedules.isEmpty()) {
        throw new IllegalArgumentException("it has no @Scheduled to give its schedule");
      }
      JobMethod work = new JobMethod(beans.getBean(bean), method);
      Attributes attributes = new Attributes(new EmbeddedValueResolver(beans));
      String given = attributes.text(once.name());
      String name = given.isEmpty() ? bean + "." + method.getName() : given;
      List<Declared> jobs = new ArrayList<>();
      for (Scheduled scheduled : schedules) {
        JobOptions options = attributes.options(scheduled, once);
        Job job = client.job(jobs.isEmpty() ? name : name + "-" + (jobs.size() + 1), options);
        jobs.add(new Declared(job, work, attributes.initialDelay(scheduled)));
      }
      return jobs;
    } catch (IllegalArgumentException | TickleaseException mistake) {
      throw new SetupException(
          "@OncePerTick cannot run " + JobMethod.nameOf(method) + ": " + mistake.getMessage(),
          mistake);
    }
  }

  private static void refuseRepeatedNames(List<Declared> jobs) {
    Map<String, JobMethod> methods = new HashMap<>();
    for (Declared declared : jobs) {
      JobMethod other = methods.put(declared.job().name(), declared.method());
      if (other != null) {
        throw new SetupException(
            "%s and %s are both the job \"%s\". Give each @OncePerTick a name of its own."
                .formatted(other, declared.method(), declared.job().name()));
      }
    }
  }

  private void refuseOtherTimers() {
    beans
        .getBeansOfType(ScheduledAnnotationBeanPostProcessor.class, false, false)
        .forEach(
            (name, processor) -> {
              if (!(processor instanceof OtherMethodsProcessor)) {
                throw new SetupException(
                    "The bean \""
                        + name
                        + "\" would run each @OncePerTick method on every replica. Replace that"
                        + " ScheduledAnnotationBeanPostProcessor with @EnableScheduling, and a"
                        + " SchedulingConfigurer if it needs one.");
              }
            });
  }
}
